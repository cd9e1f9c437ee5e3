"""``python -m costfa``."""

from costfa._cli.app import main

if __name__ == "__main__":
    main()
