from wordgauss.cli import main

main()
