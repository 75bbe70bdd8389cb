from desklane.cli.main import main

main()
