import psycopg

from tests.operations.jobs import configure_job, run_jobs
from tests.servers.pgbouncer import PgBouncer
from tests.servers.postgres import PASSWORD, USER
from tests.servers.process import fresh_name


def test_documents_complete_behind_pgbouncer_and_no_setting_leaks_to_its_other_clients(site, postgres):
    with PgBouncer(postgres) as pooler:
        url = pooler.in_front_of(postgres.new_database())
        configure_job(site, database_url=url)
        for first in (0, 20):
            assert {each["state"] for each in run_jobs(site, range(first, first + 20))} == {"completed"}
        site.call("replay", "--check")
        site.call("backup", "saved")
        with psycopg.connect(url) as other:
            assert other.execute("SHOW idle_in_transaction_session_timeout").fetchone() == ("0",)
            assert other.execute("SELECT count(*) FROM pg_prepared_statements").fetchone() == (0,)


def test_a_login_that_may_not_create_tables_is_given_a_remedy_that_works(site, postgres):
    owners_url, login = postgres.new_database(), fresh_name()
    with psycopg.connect(owners_url, autocommit=True) as owner:
        owner.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        owner.execute(f"CREATE ROLE {login} LOGIN PASSWORD '{PASSWORD}'")
        configure_job(site, database_url=owners_url.replace(f"//{USER}:", f"//{login}:"))
        said = site.call("migrate", expect=1).stderr
        assert "as the owner" in said
        assert "backup" not in said

        site.environment["DOCSAGA_DATABASE_URL"] = owners_url
        site.call("migrate")
        del site.environment["DOCSAGA_DATABASE_URL"]
        owner.execute(f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {login}")
    assert run_jobs(site, [1])[0]["state"] == "completed"
