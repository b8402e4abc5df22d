"""Reports each change in an agent's activity, such as going idle, to the external Chronos service over D-Bus."""

from collections.abc import Iterator
from importlib.util import find_spec
from threading import Event

from ...events.system.text import Json
from ...projections.activity.states import IDLE
from .sinks import Send, SendFailed, Sink

NAME = "org.jesternet.Chronos"
PATH = "/org/jesternet/Chronos"


def prepare(sink: Sink, message: Json, context: Json) -> Send:
    for problem in problems(sink):
        raise SendFailed(problem, for_good=True)
    from jeepney import DBusAddress, DBusErrorResponse, new_method_call
    from jeepney.io.blocking import open_dbus_connection
    from jeepney.wrappers import unwrap_msg

    bus, timeout = sink.settings.bus, sink.settings.timeout
    arguments = (message.get("state", IDLE), context.get("host_pid", 0) % (1 << 32))
    call = new_method_call(DBusAddress(PATH, NAME, NAME), "UpdateCognitiveState", "su", arguments)

    def send(stopping: Event) -> None:
        try:
            with open_dbus_connection(bus if ":" in bus else bus.upper(), auth_timeout=timeout) as connection:
                unwrap_msg(connection.send_and_get_reply(call, timeout=timeout))
        except DBusErrorResponse as error:
            raise SendFailed(f"Chronos did not take it: {error.name}") from None
        except KeyError:
            raise SendFailed("there is no session bus: DBUS_SESSION_BUS_ADDRESS is not set", for_good=True) from None
        except OSError as error:
            raise SendFailed(f"no answer on the bus {bus}: {error.strerror or 'timed out'}") from None

    return send


def problems(sink: Sink) -> Iterator[str]:
    if find_spec("jeepney") is None:
        yield "D-Bus needs jeepney. In Hookledger's clone, run `pipx install --force '.[dbus]'`."
