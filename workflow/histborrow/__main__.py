from histborrow.commands.cli import main

main(prog_name="histborrow")
