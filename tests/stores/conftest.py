from tests.servers.store_fixtures import azurite, azurite_with_entra, iam, moto, pouchdb, swift  # noqa: F401
