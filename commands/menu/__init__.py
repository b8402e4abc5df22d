"""The `menu` command, which answers an agent's question from outside its terminal, through tmux."""
