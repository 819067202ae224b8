from neolink.jobs.definition.job_options import Definition
from neolink.jobs.definition.option_changes import conflicts, for_call, lost_rules


def test_a_call_may_tighten_max_per_and_not_loosen_it():
    job = Definition(max_per={"category": 3})
    tighter = {"max_per": {"category": 2, "brand": 1}}
    assert conflicts(job, tighter) == lost_rules(job, for_call(job, tighter)) == []
    assert for_call(job, {"max_per": {"brand": 1}}).max_per == {"brand": 1, "category": 3}
    assert conflicts(job, {"max_per": {"category": 4}}) == ["max_per.category = 3 would become 4"]
    assert lost_rules(job, Definition()) == ["max_per.category = 3 would be dropped"]
