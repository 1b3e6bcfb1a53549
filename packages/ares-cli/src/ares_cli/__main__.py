"""Starting the `ares` process."""

import gc


def main() -> None:
    # Most of a short command is imports, whose objects are never garbage.
    gc.set_threshold(100_000)
    from ares_cli.main import ares

    try:
        ares.main(prog_name="ares")
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
