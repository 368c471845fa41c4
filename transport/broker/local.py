"""An ActiveMQ Classic of our own, run from the machine's installation."""

import os
import shutil
import socket
import subprocess
from collections.abc import Sequence
from pathlib import Path
from xml.sax.saxutils import quoteattr

from ...model.errors import BrokerError, BrokerRefusedError
from .connection import Connection
from .settings import REPLAYS, Broker

_CONFIGURATION = """\
<!-- Written anew at each start. -->
<beans xmlns="http://www.springframework.org/schema/beans">
  <broker xmlns="http://activemq.apache.org/schema/core" brokerName="roadpulse" dataDirectory="data"
          useJmx="false" advisorySupport="false" schedulePeriodForDestinationPurge="5000">
    <destinationPolicy><policyMap><policyEntries>
      <!-- Past its memoryLimit, a backlog is kept only on disk. -->
      <policyEntry topic="&gt;" memoryLimit="64 mb"/>
      <policyEntry queue="&gt;" memoryLimit="64 mb" maxPageSize="1000"/>
      <policyEntry queue="DLQ.&gt;" maxBrowsePageSize="100000"/>
      <policyEntry queue="{replays}&gt;" memoryLimit="64 mb" maxPageSize="1000"
                   gcInactiveDestinations="true" inactiveTimeoutBeforeGC="30000">
        <deadLetterStrategy><sharedDeadLetterStrategy processExpired="false"/></deadLetterStrategy>
      </policyEntry>
    </policyEntries></policyMap></destinationPolicy>
    <persistenceAdapter>
      <!-- A post's words stay on disk until its whole file of the journal is done with, so those files are small. -->
      <kahaDB directory="data/kahadb" journalMaxFileLength="1 mb" cleanupInterval="5000">
        <locker><shared-file-locker failIfLocked="true"/></locker>
      </kahaDB>
    </persistenceAdapter>
    {more}
    <transportConnectors>{connectors}</transportConnectors>
  </broker>
</beans>
"""

_LOGIN = """<plugins><simpleAuthenticationPlugin><users>
      <authenticationUser username={} password={} groups="users"/>
    </users></simpleAuthenticationPlugin></plugins>"""

_LOGGING = """\
log4j.rootLogger=INFO, out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.PatternLayout
log4j.appender.out.layout.ConversionPattern=%d %p %m%n
"""


class LocalBroker:
    """Runs ActiveMQ on loopback. `more` is XML for the broker element, and `uris` are further connectors."""

    def __init__(self, folder: Path, port: int, *, more: str = "", uris: Sequence[str] = ()) -> None:
        self.folder = folder.absolute()
        self.port = port
        self.url = f"stomp://127.0.0.1:{port}"
        self.log = self.folder / "activemq.log"
        self.process: subprocess.Popen[bytes] | None = None
        connectors = "".join(f'<transportConnector uri="{uri}"/>' for uri in (self.url, *uris))
        self._configuration = _CONFIGURATION.format(replays=REPLAYS, more=more, connectors=connectors)

    def start(self, launcher: Sequence[str] = ()) -> None:
        """Start it, and return once it answers a login, which is some time after its port opens."""
        command = _command()
        check_port(self.port, "--port")
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / "activemq.xml").touch()
        (self.folder / "activemq.xml").chmod(0o600)  # It may hold the password.
        (self.folder / "activemq.xml").write_text(self._configuration, encoding="utf-8")
        (self.folder / "log4j.properties").write_text(_LOGGING, encoding="utf-8")
        with self.log.open("ab") as log:
            start = log.tell()
            self.process = subprocess.Popen(
                [*launcher, *command], cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        with Connection(Broker(self.url), quiet=True) as connection:
            while not _answers(connection):
                if self.process.poll() is not None:
                    if b"could not be locked" in self.log.read_bytes()[start:]:
                        raise BrokerError(f"Another broker is using {self.folder}. Choose another folder with --data.")
                    raise BrokerError(f"ActiveMQ did not start. {self.log} says why.")

    def wait(self) -> int | None:
        return self.process.wait() if self.process else None

    def stop(self) -> None:
        """End it, and let it close its journal first."""
        if self.process:
            self.process.terminate()
            try:
                self.process.wait(30)
            except subprocess.TimeoutExpired:
                self.kill()

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()


def login_plugin(user: str, password: str) -> str:
    """Return the XML that makes a broker take this login alone, on all of its ports."""
    # Spring would take "#{" to start an expression, so that is written as one.
    return _LOGIN.format(*(quoteattr(each.replace("#{", "#{'#'}{")) for each in (user, password)))


def check_port(port: int, option: str) -> None:
    """Refuse a port of loopback that cannot be listened on, and name the option that chooses another."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno or 0) if isinstance(error, OSError) else "it is too high"
        raise BrokerError(f"Port {port} cannot be used ({cause}). Choose another with {option}.") from None


def _answers(connection: Connection) -> bool:
    try:
        return connection.wait(0.1)
    except BrokerRefusedError:
        return True


def _command() -> list[str]:
    script = Path(shutil.which("activemq") or "/usr/bin/activemq").resolve()
    named = os.environ.get("ACTIVEMQ_HOME")
    homes = [Path(named).absolute()] if named else [script.parents[1], Path("/usr/share/activemq")]
    home = next((home for home in homes if (home / "bin/activemq.jar").exists()), None)
    java = shutil.which("java")
    if not (home and java):
        raise BrokerError(
            "ActiveMQ Classic is not installed. Run `sudo apt install activemq`, "
            "or install Java and set ACTIVEMQ_HOME to an unpacked ActiveMQ."
        )
    folders = [f"-Dactivemq.{name}=." for name in ("base", "conf", "data")]
    # The quick compiler and the plain collector leave more of a small machine to the annotators.
    options = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", f"-Dactivemq.home={home}", *folders]
    return [java, *options, "-jar", str(home / "bin/activemq.jar"), "start", "xbean:file:activemq.xml?validate=false"]
