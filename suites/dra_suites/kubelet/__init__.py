"""How the kubelet finds drivers and has claims prepared and unprepared."""
