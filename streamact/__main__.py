from streamact.cli import main

main(prog_name="streamact")
