"""The `emberhawk-deploy` command. It also runs on the flashing host: standard library only."""
