"""Each other real client takes up a session from the arguments that `resume` prints."""


def test_the_printed_arguments_resume_the_session(agent, user):
    agent.run("Start the work", "Started.")
    told = user.json("resume")
    assert told["folder"] == str(user.project) and told["arguments"][0] == agent.name
    *options, prompt = agent.headless("Go on with it")
    # Codex has resuming as a subcommand, which comes before the prompt. The others take options in any order.
    words = (
        [*options, *told["arguments"][1:], prompt]
        if agent.name == "codex"
        else [*options, prompt, *told["arguments"][1:]]
    )
    agent.headless = lambda prompt: words
    agent.run("Go on with it", "Went on.")
    prompts = [step["text"] for step in user.json("replay", told["session_id"]) if step["kind"] == "prompt"]
    assert prompts == ["Start the work", "Go on with it"]
