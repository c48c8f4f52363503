from tests.servers.broker_fixtures import postgres  # noqa: F401
