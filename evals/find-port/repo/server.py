import os
from http.server import BaseHTTPRequestHandler, HTTPServer

from settings import load

if __name__ == "__main__":
    port = load(os.environ.get("APP_ENV", "development"))["port"]
    HTTPServer(("127.0.0.1", port), BaseHTTPRequestHandler).serve_forever()
