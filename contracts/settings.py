"""Settings: SAYSO_* variables, then ./.env, then a credentials file or what the local stack wrote into its home."""

import difflib
import io
import os
import ssl
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote

import platformdirs
from dotenv import dotenv_values
from dotenv.parser import parse_stream
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    HttpUrl,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from contracts.errors import BadSettings

STACK_FILE = "stack.env"
_ABOUT_THE_MODEL = {"llm_model", "llm_tools", "llm_notice", "max_input_tokens"}


def _split_languages(value: object) -> object:
    codes = value.lower().replace(",", " ").split() if isinstance(value, str) else value
    if isinstance(codes, list) and not all(str(code).isalpha() and len(code) in (2, 3) for code in codes):
        raise ValueError("give Whisper's codes, such as en,ru")
    return codes


def _check_tile_template(template: SecretStr) -> SecretStr:
    address = template.get_secret_value()
    if not address.startswith(("http://", "https://")) or not all(part in address for part in ("{z}", "{x}", "{y}")):
        raise ValueError("give an http or https address with {z}, {x} and {y} in it")
    return template


def _split_names(value: object) -> object:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
WebAddress = Annotated[str, AfterValidator(lambda url: str(HttpUrl(url)).rstrip("/"))]
Port = Annotated[int, Field(ge=1, le=65535)]
# A workflow cannot read an endless time-out, and then cannot even be cancelled.
WorkflowSeconds = Annotated[float, Field(gt=0, le=86_400)]
Languages = Annotated[list[str], NoDecode, BeforeValidator(_split_languages), Field(min_length=1)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SAYSO_",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        str_strip_whitespace=True,
    )

    home: Folder = platformdirs.user_data_path("sayso")
    cache: Folder = platformdirs.user_cache_path("sayso")
    host: str = "127.0.0.1"
    port: Port = 8750
    url: WebAddress | None = None
    token: SecretStr | None = None

    llm_url: WebAddress | None = None
    llm_model: str | None = None
    llm_api_key: SecretStr | None = None
    llm_tools: Literal["auto", "native", "schema"] = "auto"
    llm_warm: bool | None = None
    llm_notice: str | None = None

    asr_model: str | None = None
    asr_device: Literal["auto", "cuda", "cpu"] = "auto"
    asr_batch: Annotated[int, Field(ge=1, le=16)] = 4
    languages: Languages = ["en", "ru"]
    compare_models: Annotated[list[str], NoDecode, BeforeValidator(_split_names), Field(max_length=8)] = [
        "tiny",
        "base",
    ]

    ingress_port: Port = 8751
    ingress_url: str = "/audio/ws"
    stun_url: Annotated[str, Field(pattern=r"^stun:[\w.-]+(:\d+)?$")] | None = None
    turn_url: Annotated[str, Field(pattern=r"^turns?:[\w.-]+(:\d+)?(\?transport=(udp|tcp))?$")] | None = None
    turn_user: str = ""
    turn_password: SecretStr | None = None

    openweather_key: SecretStr | None = None
    openweather_url: WebAddress = "https://api.openweathermap.org"
    openweather_tiles_url: WebAddress = "https://tile.openweathermap.org"
    openweather_calls_per_minute: Annotated[int, Field(ge=3)] = 60
    map_tiles_url: Annotated[SecretStr, AfterValidator(_check_tile_template)] | None = None
    map_tiles_credit: str = ""

    # Where the servers are. The local stack fills these in.
    secret: SecretStr | None = None
    database_url: SecretStr | None = None
    nats_url: SecretStr | None = None
    nats_system_url: SecretStr | None = None
    nats_websocket_url: str = "/chrome-chat-ws"
    temporal_address: str | None = None
    temporal_namespace: str = "default"
    temporal_ui_url: WebAddress | None = None
    extension_folder: Folder | None = None

    # In a team deployment, a role's credentials file fills in those and these. The last three are PEM text.
    credentials: Folder | None = None
    credentials_role: str | None = None
    tls_ca: str | None = None
    tls_certificate: str | None = None
    tls_key: SecretStr | None = None

    otlp_url: WebAddress | None = None
    otlp_metrics: bool = True
    grafana_url: WebAddress | None = None
    phoenix_url: WebAddress | None = None
    health_port: Port | None = None
    cached_workflows: Annotated[int, Field(ge=0)] = 1000

    max_microphones: PositiveInt = 3
    max_running_commands: PositiveInt = 3
    max_waiting_commands: PositiveInt = 9
    max_open_per_chat: PositiveInt = 2
    max_waiting_phrases: PositiveInt = 30
    max_generations: PositiveInt = 1
    max_tool_actions: PositiveInt = 10
    max_input_tokens: PositiveInt = 6144
    max_output_tokens: PositiveInt = 2048
    max_script_characters: PositiveInt = 16_000
    max_script_dom_calls: PositiveInt = 200
    max_code_mebibytes: PositiveInt = 64
    max_recording_mebibytes: PositiveInt = 2048
    max_requests_per_second: PositiveInt = 50
    command_seconds: WorkflowSeconds = 120
    code_seconds: PositiveFloat = 10
    phrase_seconds: PositiveFloat = 30
    asr_wait_seconds: WorkflowSeconds = 60
    asr_stall_seconds: PositiveFloat = 10
    recording_seconds: Annotated[float, Field(gt=0, le=21_600)] = 7200
    browser_wait_seconds: WorkflowSeconds = 30
    llm_stall_seconds: PositiveFloat = 90
    late_seconds: PositiveFloat = 30
    audio_backlog_seconds: PositiveFloat = 2
    audio_drop_seconds: PositiveFloat = 8
    retention_days: Annotated[float, Field(gt=0, le=36_500)] = 7
    grant_seconds: PositiveInt = 180

    @property
    def edge_url(self) -> str:
        return self.url or f"http://127.0.0.1:{self.port}"

    @property
    def workflows_url(self) -> str | None:
        return self.temporal_ui_url and f"{self.temporal_ui_url}/namespaces/{quote(self.temporal_namespace)}/workflows"

    def tls_context(self) -> ssl.SSLContext | None:
        """For PostgreSQL and NATS. It trusts the deployment's own authority and no other."""
        try:
            return ssl.create_default_context(cadata=self.tls_ca) if self.tls_ca else None
        except (ssl.SSLError, TypeError):
            raise BadSettings("SAYSO_TLS_CA is not a certificate in PEM form.") from None

    def require(self, name: str) -> str:
        """The value of a setting that has no default, unwrapped if it is a secret."""
        value = getattr(self, name)
        if value is None:
            raise BadSettings(
                f"SAYSO_{name.upper()} is not set.",
                action=f"Set it, or run `sayso up` for the home {self.home}.",
            )
        return value.get_secret_value() if isinstance(value, SecretStr) else str(value)


def _with_credentials(file: Path) -> Settings:
    action = "Name a file that `sayso team credentials` wrote."
    try:
        is_credentials = b"SAYSO_CREDENTIALS_ROLE=" in file.read_bytes()
    except OSError as error:
        raise BadSettings(f"{file} cannot be read: {error.strerror}.", action=action) from None
    if not is_credentials:
        raise BadSettings(f"{file} is not a credentials file.", action=action)
    return Settings(_env_file=(file, ".env"))


def _names_in_dotenv() -> Iterator[str]:
    if not Path(".env").is_file():
        return
    for line in parse_stream(io.StringIO(Path(".env").read_text(encoding="utf-8-sig"))):
        # The file may also hold another program's lines, which are not ours to judge.
        if (line.error or (line.key and line.value is None)) and "SAYSO_" in line.original.string.upper():
            raise BadSettings(f"Line {line.original.line} of .env is not NAME=value, with any quotes closed.")
        yield line.key or ""


def _refuse_typos() -> None:
    """A mistyped setting would leave its default in force without a word, be that how long audio is kept."""
    known = [name.upper() for name in Settings.model_fields]
    in_file = list(_names_in_dotenv())
    for name in (*in_file, *os.environ):
        prefix, _, rest = name.upper().partition("_")
        if prefix != "SAYSO" or rest in known:
            continue
        if near := difflib.get_close_matches(rest, known, 1, 0.7):
            raise BadSettings(f"{name} is not a setting. Did you mean SAYSO_{near[0]}?")
        # The environment is shared with whatever launches Sayso.
        if name in in_file:
            raise BadSettings(f"{name} is not a setting.")


def _is_own_edge(url: str, home: Path) -> bool:
    written = dotenv_values(home / STACK_FILE)
    local = (f"http://{host}:{written.get('SAYSO_PORT')}" for host in ("127.0.0.1", "localhost"))
    return url in (written.get("SAYSO_URL"), *local)


def load_settings(*, with_stack: bool = True) -> Settings:
    """The validated settings. Without `with_stack`, only those that the user chose."""
    try:
        _refuse_typos()
        chosen = Settings(_env_file=".env")
        if not with_stack:
            return chosen
        if chosen.credentials:
            return _with_credentials(chosen.credentials)
        settings = Settings(_env_file=(chosen.home / STACK_FILE, ".env"))
        if chosen.url and not _is_own_edge(chosen.url, chosen.home):
            settings.token = chosen.token  # The home's is an operator's, and no other server may see it.
        # What the stack wrote about its own model does not hold for a server that the user names.
        return settings.model_copy(update=chosen.model_dump(include=_ABOUT_THE_MODEL)) if chosen.llm_url else settings
    except UnicodeDecodeError:
        raise BadSettings(".env is not UTF-8 text.", action="Save it as UTF-8.") from None
    except ValidationError as error:
        problems = (f"SAYSO_{str(problem['loc'][0]).upper()}: {problem['msg']}." for problem in error.errors())
        raise BadSettings(" ".join(problems).replace("Value error, ", "")) from None
