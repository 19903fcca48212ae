from ros_rl.cli.main import main

main()
