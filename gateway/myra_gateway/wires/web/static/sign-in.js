// The token is in the fragment, which a browser sends to no server and so to no log.
const token = new URLSearchParams(location.hash.slice(1)).get("token");
history.replaceState(null, "", location.pathname);

const response = token
  ? await fetch("admin/v1/session", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ token }),
    })
  : await fetch("admin/v1/me");

document.getElementById("status").textContent = response.ok
  ? `Signed in as ${(await response.json()).name}.`
  : "You are not signed in. Open the sign-in link that myra-voice up prints.";
