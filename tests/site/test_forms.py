from django import forms


def test_labels_and_legends_end_without_a_colon():
    class Form(forms.Form):
        name = forms.CharField()
        tools = forms.ChoiceField(choices={"a": "Fetch"}, widget=forms.RadioSelect)

    html = str(Form())
    assert ">Name</label>" in html
    assert ">Tools</legend>" in html
