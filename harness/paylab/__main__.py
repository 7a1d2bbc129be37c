from paylab.cli import main

main()
