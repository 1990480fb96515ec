"""As much of the Hugging Face Hub as one dataset needs, on loopback."""

import base64
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

REPO = "me/study"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def answer(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = (403, {"error": "read-only token"}) if hub.refuses else hub.serve(path, body)
        content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", f'"{hashlib.sha1(content).hexdigest()}"')
        self.send_header("X-Repo-Commit", hub.head)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = answer


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.files, self.blobs, self.tags = {}, {}, {}
        self.commits, self.private, self.refuses = 0, None, False
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def head(self):
        return f"{self.commits:040x}"

    def serve(self, path, body):
        match path.replace(f"datasets/{REPO}", "repo").strip("/").split("/"):
            case ["api", "repos", "create"]:
                existed, asked = self.private is not None, json.loads(body)
                if not existed:
                    self.private = asked.get("private", asked.get("visibility") == "private")
                return 409 if existed else 200, {"url": f"{self.url}/datasets/{REPO}"}
            case ["api", "validate-yaml"]:
                return 200, {}
            case ["api", "repo"] | ["api", "repo", "revision", _]:
                return 200, {"id": REPO, "private": self.private, "sha": self.head}
            case ["api", "repo", "tree", *_]:
                return 200, [{"type": "file", "path": name, "size": 0, "oid": "0"} for name in self.files]
            case ["repo", "resolve", _, *name]:
                return 200, self.files["/".join(name)]
            case ["api", "repo", "preupload", _]:
                names = [file["path"] for file in json.loads(body)["files"]]
                modes = {name: "lfs" if name.endswith((".parquet", ".png")) else "regular" for name in names}
                return 200, {
                    "files": [{"path": n, "uploadMode": mode, "shouldIgnore": False} for n, mode in modes.items()]
                }
            case ["repo.git", "info", "lfs", "objects", "batch"]:
                wanted = json.loads(body)["objects"]
                return 200, {
                    "objects": [o | {"actions": {"upload": {"href": f"{self.url}/blob/{o['oid']}"}}} for o in wanted]
                }
            case ["blob", oid]:
                self.blobs[oid] = body
                return 200, {}
            case ["api", "repo", "commit", _]:
                return self.commit(map(json.loads, body.splitlines()))
            case ["api", "repo", "tag", revision]:
                tag = json.loads(body)["tag"]
                return 409 if tag in self.tags else 200, {"revision": self.tags.setdefault(tag, revision)}
        return 404, {"error": path}

    def commit(self, lines):
        for line in lines:
            match line:
                case {"key": "file", "value": {"path": path, "content": content}}:
                    self.files[path] = base64.b64decode(content)
                case {"key": "lfsFile", "value": {"path": path, "oid": oid}}:
                    self.files[path] = self.blobs[oid]
                case {"key": "deletedFile", "value": {"path": path}}:
                    del self.files[path]
        self.commits += 1
        return 200, {"commitUrl": f"{self.url}/datasets/{REPO}/commit/{self.head}", "commitOid": self.head}
