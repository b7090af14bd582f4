"""The built-in specs, one TOML file each."""
