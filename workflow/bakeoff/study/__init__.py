"""What a study is: its folder, its config, its analysis plan, and the code that they name."""
