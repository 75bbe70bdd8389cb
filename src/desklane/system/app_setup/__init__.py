"""What an app needs in order to start on a private desktop, with a new home folder."""
