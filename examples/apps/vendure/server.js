require("@vendure/core").bootstrap(require("./config"));
