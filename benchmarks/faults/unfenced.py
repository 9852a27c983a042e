"""The `tactful` command with its fencing switched off, to show that the harness can fail."""

from tactful.cli import main
from tactful.store.tables import jobs


def record_whoever_holds_the_claim(tx, table, claimed, columns, values):
    rows = [(*jobs.progress(job), *own, job.id) for job, own in zip(claimed, values, strict=True)]
    return tx.update(table, f"{jobs.PROGRESS}, {columns}", "id", rows)


if __name__ == "__main__":
    jobs.record = record_whoever_holds_the_claim
    main()
