from biarch.cli import main

main()
