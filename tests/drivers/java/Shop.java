import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Instant;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Executors;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import javax.sql.DataSource;

/** The JDBC driver behind HikariCP. It sends BEGIN along with the first statement, and pipelines a batch. */
public record Shop(DataSource pool, boolean isSound) {
  static final int TOLERANCE_S = 300;
  static final Map<String, Integer> SIGNS =
      Map.of("payment_intent.succeeded", 1, "refund.created", -1, "refund.failed", 1);
  static final String CLAIM = "insert into applied values (?) on conflict do nothing";
  static final String FIND = "select 1 from entries where change = ?";
  static final String BOOK = "insert into entries (change, payment, order_id, account, amount) values (?, ?, ?, ?, ?)";

  record Told(String id, String payment_intent, int amount, Map<String, String> metadata) {}

  record Data(Told object) {}

  record Event(String type, Data data) {}

  public static void main(String[] arguments) throws IOException {
    URI url = URI.create(System.getenv("DATABASE_URL"));
    String[] login = url.getUserInfo().split(":", 2);
    HikariConfig config = new HikariConfig();
    config.setJdbcUrl("jdbc:postgresql://" + url.getHost() + ":" + url.getPort() + url.getPath());
    config.setUsername(login[0]);
    config.setPassword(login[1]);
    config.setAutoCommit(false);
    config.setMaximumPoolSize(4);
    // By default it names a statement at its fifth use, which a short case never reaches.
    config.addDataSourceProperty("prepareThreshold", "1");
    Shop shop = new Shop(new HikariDataSource(config), arguments[0].equals("sound"));

    int port = Integer.parseInt(System.getenv("PORT"));
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 0);
    server.setExecutor(Executors.newCachedThreadPool());
    server.createContext("/webhook", shop::answer);
    server.start();
  }

  void answer(HttpExchange exchange) throws IOException {
    String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
    int status = 400;
    try {
      if (isGenuine(body, Objects.toString(exchange.getRequestHeaders().getFirst("Stripe-Signature"), ""))) {
        book(new Gson().fromJson(body, Event.class));
        status = 200;
      }
    } catch (GeneralSecurityException | SQLException error) {
      System.err.println(error);
      status = 500;
    }
    exchange.sendResponseHeaders(status, -1);
    exchange.close();
  }

  static boolean isGenuine(String body, String header) throws GeneralSecurityException {
    String[] parts = header.split(",");
    long stamp = header.matches("t=\\d{1,12},.*") ? Long.parseLong(parts[0].substring(2)) : 0;
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(System.getenv("WEBHOOK_SECRET").getBytes(UTF_8), "HmacSHA256"));
    String expected = "v1=" + HexFormat.of().formatHex(mac.doFinal((stamp + "." + body).getBytes(UTF_8)));
    return Math.abs(Instant.now().getEpochSecond() - stamp) <= TOLERANCE_S
        && Arrays.stream(parts).anyMatch(part -> MessageDigest.isEqual(part.getBytes(UTF_8), expected.getBytes(UTF_8)));
  }

  /** The pool rolls back a connection that is closed before its commit. */
  void book(Event event) throws SQLException {
    if (!SIGNS.containsKey(event.type)) {
      return;
    }
    Told told = event.data.object;
    String change = event.type + " " + told.id;
    int credit = SIGNS.get(event.type) * told.amount;
    try (Connection db = pool.getConnection(); PreparedStatement entries = db.prepareStatement(BOOK)) {
      if (isNew(db, change)) {
        for (String account : new String[] {"buyer", "shop"}) {
          entries.setString(1, change);
          entries.setString(2, Objects.requireNonNullElse(told.payment_intent, told.id));
          entries.setString(3, told.metadata.get("order_id"));
          entries.setString(4, account);
          entries.setInt(5, account.equals("buyer") ? credit : -credit);
          entries.addBatch();
        }
        entries.executeBatch();
      }
      db.commit();
    }
  }

  boolean isNew(Connection db, String change) throws SQLException {
    try (PreparedStatement statement = db.prepareStatement(isSound ? CLAIM : FIND)) {
      statement.setString(1, change);
      return isSound ? statement.executeUpdate() == 1 : !statement.executeQuery().next();
    }
  }
}
