from myra_cli.main import main

main()
