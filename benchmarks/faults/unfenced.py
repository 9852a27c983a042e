"""The `tactful` command with its fencing switched off, to show that the harness can fail."""

from tactful.cli import main
from tactful.store.tables import jobs


def whoever_holds_the_claim(tx, table, claimed):
    existing = set(tx.column(f"SELECT id FROM {table} WHERE id IN ?", [job.id for job in claimed]))
    return {job for job in claimed if job.id in existing}


if __name__ == "__main__":
    jobs.still_claimed = whoever_holds_the_claim
    main()
