from runs.models import SHADOW, Run
from tenants.budgets.models import Line


def test_a_shadow_is_not_charged_to_the_user_whom_it_copies(shop, open_line):
    line = open_line([{"shadow": True, "min_runs": 5}])
    release = line.release(line.save("Be kind."))
    real = {line.run()["id"], line.run(end_user="ann")["id"]}
    line.watch(release)
    with shop.scope():
        copies = Line.objects.filter(run_id__in=Run.objects.filter(SHADOW).values("pk"))
        assert list(copies.values_list("user", "user_key")) == [("(shadow)", "shadow")] * 2
        assert {each.user for each in Line.objects.filter(run_id__in=real)} == {shop.owner.member.name, "ann"}
