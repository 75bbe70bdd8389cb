from desklane.cli import main

main()
