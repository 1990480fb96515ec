"""The `bakeoff` command."""


def main() -> None:
    print("Run a study with `snakemake --cores 8` in its folder.")
