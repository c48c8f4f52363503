"""A pipeline of JSON inputs with one step, which is quick because it converts nothing."""

from tests.steps.scene import write_lines

ECHO = "def run(task):\n    return task.input\n"


def configure_job(site, source=ECHO, *, file="job.py", step=None, **settings):
    site.write(file, source)
    job = {"input": "json", "steps": {"work": {"handler": f"{file}:run", "concurrency": 1, **(step or {})}}}
    site.configure(pipelines={"job": job}, **settings)


def job_command(site, inputs):
    return "run", write_lines(site, "inputs.jsonl", inputs), "--pipeline", "job"


def run_jobs(site, inputs, *, expect=0):
    """The summaries, in the order of the inputs."""
    summaries = site.json(*job_command(site, inputs), expect=expect)
    return sorted(summaries, key=lambda summary: int(summary["sources"][0].rpartition(":")[2]))


def result_of(site, summary):
    return site.json("results", summary["id"])[0]["work"]
