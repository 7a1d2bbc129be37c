"""What an app does outside its database, and the other hosts that it calls."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from paylab.config.model import HostName, Method, Mismatch, Model, UrlPath

# A name in DNS has no case, and the one in a request is compared with these.
StubHost = Annotated[HostName, AfterValidator(str.lower)]


class Stub(Model):
    """The answer to every request to one HTTPS host."""

    status: int = Field(200, ge=200, le=599)
    json_: Any = Field(default_factory=dict, alias="json")
    text: str | None = Field(None, description="A body in the place of `json`.")
    headers: dict[str, str] = Field(default_factory=dict)


class Mail(Model):
    subject: str = Field("*", description="A glob.")
    to: str = Field("*", description="A glob that one of the recipients matches, or `{email}` for a buyer.")


class Effect(Model):
    """The mails, or the requests to another host, that are counted as one field."""

    smtp: Mail | None = None
    host: StubHost | None = None
    path: UrlPath = Field("/*", description="A glob, without the query.")
    method: Method | None = Field(None, description="By default all but GET.")
    text: str = Field("*", description="A glob that the body matches.")

    @model_validator(mode="before")
    @classmethod
    def _every_mail(cls, value: Any) -> Any:
        return value | {"smtp": {}} if isinstance(value, dict) and value.get("smtp", {}) is None else value

    @model_validator(mode="after")
    def _is_mail_or_request(self) -> Self:
        if bool(self.smtp) == bool(self.host):
            raise ValueError("an effect has either `smtp` or `host`")
        for key in sorted({"path", "method"} & self.model_fields_set) if self.smtp else []:
            raise Mismatch(f"`{key}` is for an effect with a `host`", key)
        return self
