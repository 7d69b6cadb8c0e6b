"""What the page is told of the site: `/site`, and the pictures under the scene."""

from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response

from streamact.config.grammar import GAITS, words
from streamact.config.site import Site
from streamact.routes.model import RouteModel


class SiteView:
    """Raises `Refusal` for a plan that cannot be shown."""

    def __init__(self, site: Site, routes: RouteModel | None, number: int = 1) -> None:
        self.site = site
        self.number = number  # rises with each reload, so that the page knows to ask again
        paths = zip(routes.names, routes.paths, strict=True) if routes else ()
        shown = {"name", "severity", "zone", "line", "feed"}
        self.answer = {
            **site.model_dump(mode="json", include={"zones", "lines"}),
            "routes": [{"name": name, "path": path.tolist()} for name, path in paths],
            "rules": [rule.model_dump(mode="json", include=shown) for rule in site.rules],
            "plans": [
                plan.placement(site.feeds) | {"url": f"plans/{index}"}
                for index, plan in enumerate(site.plans)
            ],
            "timezone": str(site.timezone) if site.timezone else None,
            "history_days": site.service.history_days,
            "labels": words(site.grammar),
            "gaits": GAITS,
            "formations": {label: rule.formation for label, rule in site.grammar.items()},
        }

    def plan(self, request: Request) -> Response:
        for plan in self.site.plans[request.path_params["index"] :][:1]:
            if plan.image.is_file():
                return FileResponse(plan.image)
        return PlainTextResponse("there is no such plan\n", 404)
