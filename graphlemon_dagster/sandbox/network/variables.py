"""Tells tools of the proxy."""


def with_proxy(variables: dict[str, str], port: int) -> dict[str, str]:
    address, direct = f"http://127.0.0.1:{port}", "localhost,127.0.0.1,::1"
    java = [
        f"-D{scheme}.proxy{part}"
        for scheme in ("http", "https")
        for part in ("Host=127.0.0.1", f"Port={port}")
    ]
    java += ["-Daether.connector.http.useSystemProperties=true"]
    return variables | {
        **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), address),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), direct),
        # Yarn, Node, Java and Maven each need a setting of their own before they use a proxy.
        **dict.fromkeys(("YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"), address),
        "NODE_USE_ENV_PROXY": "1",
        "JAVA_TOOL_OPTIONS": " ".join([variables.get("JAVA_TOOL_OPTIONS", ""), *java]).strip(),
    }
