"""A flow is what the lab asks of an app in the place of a person or a scheduler: requests and commands, in turn."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, Discriminator, Field, PlainSerializer, Tag, model_validator

from paylab.config import placeholders
from paylab.config.model import Argv, Method, Mismatch, Model
from paylab.config.typo_hints import shortened

MOST_REQUESTS = 20
_OF_A_REQUEST = ("method", "path", "headers", "json_", "form", "follow")
_PLACES = ("json_", "header", "cookie", "field", "url")


def _pointer(text: str) -> str:
    if text and not text.startswith("/"):
        place, colon, name = text.partition(":")
        hint = f"{{{place}: {name.strip()}}}" if colon else f"/{text.removeprefix('$.').replace('.', '/')}"
        raise ValueError(f"`{text}` is not a JSON pointer. Write {hint}")
    return text


def _pattern(text: str) -> str:
    try:
        groups = re.compile(text).groups
    except re.error as error:
        raise ValueError(f"the `pattern` is not a regular expression: {error}") from error
    if groups != 1:
        raise ValueError("the `pattern` needs one group in brackets, round the value")
    return text


def _path(text: str) -> str:
    if not re.match(r"/|\{app_url\}/|\{\w+\}\Z", text):
        raise ValueError(f"`path` should be a path that starts with `/`, with no host, not `{shortened(text)}`")
    return text


def _saved_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", text, re.ASCII):
        raise ValueError(f"`{shortened(text)}` cannot name a saved value. Use letters, digits and `_`")
    return text


Pointer = Annotated[str, AfterValidator(_pointer)]


class Source(Model):
    """Where a reply has a value. With no place named, it is all of the body, or all that a command printed."""

    main_key = "json"

    json_: Pointer | None = Field(None, alias="json", description="A JSON pointer into the body.")
    header: str | None = None
    cookie: str | None = None
    field: str | None = Field(None, description="The name of an HTML form's field, or of a `meta` element.")
    url: bool = Field(False, description="The address that the last redirect within the app led to.")
    pattern: Annotated[str, AfterValidator(_pattern)] | None = Field(None, description="Its group is the value.")

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if len(named := [name.rstrip("_") for name in _PLACES if name in self.model_fields_set]) > 1:
            raise ValueError(f"a value is in one place, and not in `{named[0]}` and `{named[1]}`")
        return self

    def __str__(self) -> str:
        places = self.model_dump(exclude_unset=True)
        return ", ".join(str(text) if key == "json" else f"{key} {text}" for key, text in places.items())


class Message(Model):
    """An HTTP request to the app, or a command that runs beside it."""

    method: Method = "POST"
    path: Annotated[str, AfterValidator(_path)] | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    json_: Any = Field(None, alias="json")
    form: dict[str, str | list[str]] | None = Field(None, description="A body as an HTML form sends it.")
    follow: bool = Field(True, description="Whether redirects within the app are followed.")
    command: Argv | None = None

    @property
    def placeholders(self) -> set[str]:
        return placeholders.names([self.path, self.headers, self.json_, self.form, self.command])

    def __str__(self) -> str:
        return " ".join(self.command or [self.method, str(self.path)])

    @model_validator(mode="after")
    def _is_request_or_command(self) -> Self:
        for name in (name.rstrip("_") for name in _OF_A_REQUEST if self.command and name in self.model_fields_set):
            raise Mismatch(f"`{name}` is for a request, and this has a `command`", name)
        if not (self.path or self.command):
            raise ValueError("a request lacks the key `path`, or in its place `command`")
        if self.form is not None and self.json_ is not None:
            raise Mismatch("a request has one body, so it cannot have both `json` and `form`", "form")
        return self


class FlowRequest(Message):
    save: dict[Annotated[str, AfterValidator(_saved_name)], Source] = Field(
        default_factory=dict, description="Values of its reply, for later requests, queries and rules."
    )
    signed_out: bool = Field(False, description="It begins with no cookies, as somebody else's browser would.")
    order: Pointer | None = Field(None, description="Where its reply has the order's id. Without it, `{order}`.")
    payment_id: Pointer | None = Field(None, description="Where its reply has the payment's id.")

    @property
    def saves(self) -> dict[str, Source]:
        pointers = {name: getattr(self, name) for name in ("order", "payment_id")}
        return {name: Source.model_validate(at) for name, at in pointers.items() if at is not None} | self.save


class Reader(Message):
    """Gives one value, for storage that paylab cannot query."""

    method: Method = "GET"
    value: Source = Field(default_factory=Source, description="Where the reply has the value.")


def _shape(value: Any) -> str:
    if isinstance(value, list) and any(isinstance(item, dict | Message) for item in value):
        return "<several>"
    return "<one>" if isinstance(value, dict) else "<words>"


def _as_flow(value: Any) -> list[FlowRequest]:
    if isinstance(value, FlowRequest):
        return [value]
    return value if isinstance(value[0], FlowRequest) else [FlowRequest(command=value)]


def _dumped(flow: list[FlowRequest]) -> Any:
    return [each.model_dump(mode="json", exclude_unset=True) for each in flow]


if TYPE_CHECKING:
    Flow = list[FlowRequest]
else:
    Flow = Annotated[
        Annotated[FlowRequest, Tag("<one>")]
        | Annotated[list[FlowRequest], Field(max_length=MOST_REQUESTS), Tag("<several>")]
        | Annotated[Argv, Tag("<words>")],
        Discriminator(_shape),
        AfterValidator(_as_flow),
        PlainSerializer(_dumped),
    ]


def placeholders_of(flow: Flow | None) -> set[str]:
    return {name for request in flow or [] for name in request.placeholders}


def saved_by(flow: Flow | None) -> set[str]:
    return {name for request in flow or [] for name in request.saves}
