"""Page targeting: the web pages of Chromium and Electron, over the Chrome DevTools Protocol."""
