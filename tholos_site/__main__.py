from tholos_site.cli import main

main()
