from rulesys.cli.main import main

main()
