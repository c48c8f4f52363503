"""The distributed column, with real processes and servers, and a proxy before each store."""

from contextlib import ExitStack, closing
from functools import cached_property

import psycopg

from docsaga.events.log.reading import Selection
from tests.distributed.client import Client
from tests.servers import postgres as postgres_server
from tests.servers import rabbitmq as rabbitmq_server
from tests.servers.fault_proxy import FaultProxy
from tests.site import eventually, files_under

SECRET_TEXT = "Confidential words of the document"


class Deployment(ExitStack):
    def __init__(self, site, rabbitmq, postgres, azurite, moto, pouchdb):
        super().__init__()
        self.site, self.rabbitmq, self.postgres = site, rabbitmq, postgres
        self.azurite, self.moto, self.pouchdb = azurite, moto, pouchdb
        servers = {"azure": azurite, "ibm": moto, "record": pouchdb}
        self.proxies = {name: self.enter_context(FaultProxy(server.url)) for name, server in servers.items()}
        self.broker_url, self.database_url = rabbitmq.new_vhost(), postgres.new_database()
        site.environment |= {"DOCSAGA_BROKER_URL": self.broker_url, "DOCSAGA_DATABASE_URL": self.database_url}
        self.settings = {
            "lost_after_seconds": 5,
            "log_level": "debug",
            "destinations": {name: servers[name].table(url=self.proxies[name].url) for name in ("azure", "ibm")},
            "record": pouchdb.record_table(url=self.proxies["record"].url),
        }
        self.configure()

    def configure(self, **settings):
        self.settings |= settings
        self.site.configure(**self.settings)

    def start(self, *workers):
        """A coordinator, and one process with these workers. Returns both once the submit queue is served."""
        started = self.site.start("coordinator"), self.site.start("worker", *(workers or ["all"]))
        eventually(lambda: (depth := self.client.depth("docsaga.submit")) and depth.consumer_count, "the intake")
        return started

    @cached_property
    def client(self):
        return self.enter_context(closing(Client(self.broker_url)))

    @cached_property
    def resources(self):
        return self.enter_context(closing(self.site.resources()))

    def states(self):
        counts = self.resources.reader.counts(Selection())
        return {state: sum(count for (its, _), count in counts.items() if its == state) for state, _ in counts}

    def events(self, saga_id):
        return [type(event).__name__ for event in self.resources.reader.events(saga_id)]

    def wait_until_idle(self):
        eventually(lambda: not self.resources.reader.busy(), "every saga to have nothing left to do")

    def keys(self, cloud):
        """Without the mark, and without the claim of a folder that has something else."""
        keys = self._listed(cloud) - {".docsaga-mark"}
        return keys - {f"{key.partition('/')[0]}/.docsaga-owner" for key in keys if not key.endswith("/.docsaga-owner")}

    def _listed(self, cloud):
        """As the cloud's own client lists them."""
        table = self.settings["destinations"][cloud]
        if cloud == "azure":
            return {blob.name for blob in self.azurite.client(table["container"]).list_blobs()}
        return {
            entry["Key"] for entry in self.moto.client().list_objects_v2(Bucket=table["bucket"]).get("Contents", [])
        }

    def documents(self, database):
        return self.pouchdb.documents(self.settings["record"][f"{database}_database"])

    def working_ids(self):
        return {key.partition("/")[0] for key in files_under(self.site / ".docsaga/working")}

    def require_no_secret_leaked(self):
        with psycopg.connect(self.database_url) as connection:
            tables = [
                name for (name,) in connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
            ]
            said = [repr(connection.execute(f"SELECT * FROM {table}").fetchall()) for table in tables]
        said += [path.read_text() for path in self.site.logs]
        if "client" in vars(self):
            said.append(repr((self.client.answers, self.client.events)))
        self.require_no_secret_in(" ".join(said))

    def require_no_secret_in(self, text):
        secrets = (self.azurite.key, self.moto.secret, self.pouchdb.password, SECRET_TEXT)
        for secret in (*secrets, postgres_server.PASSWORD, rabbitmq_server.PASSWORD):
            assert secret not in text
