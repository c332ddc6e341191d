from emberhawk.cli.app import main

main()
