"""What a reader can see on a page."""

from playwright.sync_api import expect

# Each piece of text against the backgrounds under it, by the formula of WCAG 2.
_LOW_CONTRAST = """() => {
  const pen = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((part) => part / 255)
      .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const hasText = (one) => [...one.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  const shown = [...document.querySelectorAll("body *")].filter((one) => hasText(one) && one.checkVisibility());
  return shown.flatMap((one) => {
    const under = [];
    for (let box = one; box; box = box.parentElement) under.unshift(getComputedStyle(box).backgroundColor);
    const ink = getComputedStyle(one)[one.matches("text") ? "fill" : "color"];
    const [dark, light] = [luminance(under), luminance([...under, ink])].sort((a, b) => a - b);
    return light / dark < 4.5 ? [`${(light / dark).toFixed(2)} ${one.className} ${one.textContent.slice(0, 30)}`] : [];
  });
}"""
_CUT_OFF = """() => [document.documentElement, ...document.querySelectorAll(".sheet, .card, .top nav")]
  .filter((one) => one.scrollWidth > one.clientWidth + 1).map((one) => `${one.tagName} ${one.id}`)"""


def faint_texts(page):
    return page.evaluate(_LOW_CONTRAST)


def cut_off_parts(page):
    """Those that need scrolling sideways."""
    return page.evaluate(_CUT_OFF)


def expect_step(page, index):
    step = page.locator(f'.step[aria-current][data-step="{index}"]')
    expect(step).to_be_in_viewport()
    expect(page.locator("#state")).to_have_attribute("data-step", str(index))
    expect(page.locator("#scrubber")).to_have_value(str(index))


def chosen_step(page):
    expect(page.locator(".step[aria-current]")).to_be_in_viewport()
    return int(page.locator(".step[aria-current]").get_attribute("data-step"))


def expect_subagent_page(page, link, task, report):
    """Opens the last session's subagent, and follows it back to the call that started it."""
    page.goto(link("/replay"))
    page.locator("a.agent").first.click()
    expect(page.locator("#task pre")).to_have_text(task)
    expect(page.locator("#report pre")).to_have_text(report)
    expect(page.locator("#work .kind-prompt")).to_have_count(0)
    page.get_by_role("link", name="The call that started it").click()
    expect(page.locator(".step[aria-current] summary b")).to_have_text("Agent")
