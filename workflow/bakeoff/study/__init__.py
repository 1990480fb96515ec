"""What a study is: its config, its tables and the hashes of its inputs."""
