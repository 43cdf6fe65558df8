from fastanno.cli.app import main

main()
