"""The ways into an app. A route plans an action without sending anything, or says why it can't."""
