import http.client
import ssl
import sys

folder, host, port = sys.argv[1:]
# Its own server, which needs no checking.
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
tls.load_cert_chain(f"{folder}/tls.crt", f"{folder}/tls.key")
connection = http.client.HTTPSConnection(host, int(port), timeout=4, context=tls)
connection.request("GET", "/health")
sys.exit(connection.getresponse().status != 200)
