"""F1 on scenes like the paper's SYNTH1 (exchange) and SYNTH2 (nested), with hindsight and live.

python -m benchmarks.activity.synthetic
"""

from streamact import Engine, explain
from streamact.scoring import pooled, score, states_table
from streamact.simulation import Scene, simulate

SEEDS = range(20)
MEASURES = ("STAND", "WALK", "MOVE_TO", "MEET", "physical groups", "intentional groups")


def with_hindsight(scene: Scene) -> list[dict[str, list[str]]]:
    return explain(scene.frames()).states


def live(scene: Scene) -> list[dict[str, list[str]]]:
    engine, states = Engine(), []
    for frame in scene.frames():
        engine.push(frame)
        states.append(engine.states())
    return states


if __name__ == "__main__":
    print("| scene | " + " | ".join(MEASURES) + " |\n" + "| --- " * (len(MEASURES) + 1) + "|")
    for command, read in (("explain", with_hindsight), ("replay", live)):
        for name in ("exchange", "nested"):
            scenes = (simulate(name, seed) for seed in SEEDS)
            tallies = pooled(score(states_table(s.frames(), read(s)), s.truth) for s in scenes)
            cells = " | ".join(f"{tallies[measure].f1:.3f}" for measure in MEASURES)
            print(f"| {name}, `{command}` | {cells} |")
