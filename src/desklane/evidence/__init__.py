"""What a cell leaves behind: its video, its cursor track and its turns."""
