"""The serving half of a command: the store and its desk, the receivers before it, and the dashboard after."""

from ..app.consumers import own_certificate
from ..app.flows import OnDemand
from ..app.settings import DeskSettings, ReceiverSettings, read_text
from ..app.system import Parts
from ..cep import AppError
from ..cep.receivers.http import http_receiver
from ..cep.receivers.thrift import thrift_receiver
from ..desk import rulebook
from ..desk.desk import Desk
from ..desk.notifications import Notifier, Target
from ..desk.rules import Rules
from ..desk.services import service
from ..model.errors import RulesError
from ..pipeline.errors import SetupError
from ..store.database import Store
from ..transport.tls import Certificate
from ..web.app import serve
from ..web.site import Site
from .terminal import say


def open_desk(parts: Parts, *, live: bool) -> Desk:
    wanted = parts.settings.desk
    rules, targets = _rules(wanted), _targets(parts, live=live)
    store = parts.own(Store(parts.settings.store))
    times = {"lateness_seconds": 60 * wanted.lateness_minutes, "gap_seconds": wanted.gap_seconds}
    rules = rulebook.at_start(store, rules, from_file=wanted.rules is not None)
    desk = Desk(store, rules, live=live, keep_days=wanted.keep_days, stop=parts.stop, **times)
    parts.own(Notifier(desk, targets))
    return parts.enter_context(desk)


def open_receivers(parts: Parts, desk: Desk, wanted: ReceiverSettings) -> None:
    login = wanted.login()
    certificate = Certificate(wanted.certificate, wanted.key) if wanted.certificate and wanted.key else None
    http = parts.enter_context(http_receiver(desk, wanted.host, wanted.http_port, login=login, certificate=certificate))
    thrift = parts.enter_context(
        thrift_receiver(
            desk, wanted.host, wanted.thrift_port, login=login, certificate=certificate or own_certificate()
        )
    )
    say(f"Receiving HTTP and SOAP at {http.url}, and Thrift at {thrift.url}")


def new_site(parts: Parts, desk: Desk) -> Site:
    region = parts.region
    return Site(
        desk=desk,
        region=region,
        settings=parts.settings.web,
        health=lambda: parts.health,
        alias_file=region.alias_file if region else None,
        annotate=parts.own(OnDemand(parts.settings, region)),
    )


def open_dashboard(parts: Parts, site: Site) -> None:
    say(f"The map is at {parts.enter_context(serve(site)).url} (Ctrl-C stops it)")


def report_desk(desk: Desk) -> None:
    done = desk.progress
    say(f"Into the store so far: reports {done.reports:,}, alerts {done.alerts:,}, repeats {done.repeats:,}.")
    if done.late:
        say(f"{done.late:,} came too long after the rules' clock had passed them. They are stored, and raised nothing.")
    if done.missed:
        say(f"{done.missed:,} messages were awaited for too long, and the rules went on without them.")


def _targets(parts: Parts, *, live: bool) -> dict[str, Target]:
    """By name, which stands for a target in messages and in the store, where its URL must not."""
    targets: dict[str, Target] = {}
    for number, table in enumerate(parts.settings.notify, 1):
        name = table.name or table.url_env or f"target {number}"
        if name in targets:
            raise SetupError(f"Two [[notify]] tables are called {name}. Give each a name of its own.")
        send = service(name, table.secret_url(), timezone=parts.timezone or "UTC", replay=not live)
        targets[name] = Target(send, table.rules)
    return targets


def _rules(wanted: DeskSettings) -> Rules:
    if wanted.rules is None:
        return Rules(trusted=wanted.trusted)
    try:
        return Rules(read_text(wanted.rules), wanted.trusted)
    except (AppError, RulesError) as error:
        raise RulesError(f"{wanted.rules}: {error}") from error
