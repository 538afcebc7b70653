from playwright.sync_api import expect

from tests.support.pages import check_usable, submit
from tests.support.rhythm import meeting


def test_a_person_runs_and_reschedules_a_routine_gives_a_task_its_go_and_asks(campus, server, browser):
    meeting(campus.mia, "Stand-up", "Sam: Hello.", "Rita: Hi.", "Mia: I'll send <b>the logs</b> tomorrow.")
    page = browser(server, campus.mia)
    page.get_by_role("link", name="Today").click()
    page.get_by_role("main").get_by_role("link", name="Routines").last.click()
    page.get_by_text("Meeting debrief").click()
    debrief = page.get_by_role("form", name="Meeting debrief")
    submit(debrief, "Save", {"Schedule": "at six"})
    expect(page.get_by_role("alert")).to_contain_text("cron line")
    submit(debrief, "Save", {"Schedule": "0 17 * * *"})
    page.get_by_text("Next on Mon 11 Mar, 17:00").click()
    submit(debrief, "Run now")
    check_usable(page)

    page.goto("/today")
    expect(page.get_by_role("article")).to_contain_text("<b>the logs</b>")
    submit(page, "Go")
    submit(page, "Ask", {"Ask your": "VPN escalation"})
    expect(page.get_by_role("link", name="[1] runbooks/vpn.md")).to_be_visible()
    expect(page.get_by_text("Ready for an agent")).to_be_visible()
    check_usable(page)
    page.get_by_role("link", name="Inbox").click()
    page.get_by_role("article").get_by_role("link", name="event").click()
    expect(page.get_by_text("I'll send <b>the logs</b> tomorrow.").first).to_be_visible()
