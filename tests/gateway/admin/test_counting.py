from tests.support.gateway import metric


async def test_responses_are_counted_by_api_and_by_whose_fault_they_are(gateway, monkeypatch):
    def counts():
        outcomes = ("ok", "refused", "failed")
        return [metric("aig_voice_http_responses_total", api="admin", outcome=each) for each in outcomes]

    before = counts()
    await gateway.admin.get("/me")
    await gateway.admin.get(f"{gateway.url}/healthz")
    await gateway.client().get("/me")
    monkeypatch.setattr(gateway.resources.access, "authenticate", None)
    assert (await gateway.admin.get("/me")).status_code == 500
    assert [now - then for now, then in zip(counts(), before, strict=True)] == [1, 1, 1]
