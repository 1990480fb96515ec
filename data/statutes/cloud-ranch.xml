<?xml version="1.0" encoding="UTF-8"?>
<!-- FICTIONAL: the Cloud Ranch Act was invented for the bakeoff quickstart. It is not a real law. -->
<Law Era="Reiwa" Lang="ja" LawType="Act" Num="9002" Year="1">
  <LawNum>令和元年架空法律第九千二号</LawNum>
  <LawBody>
    <LawTitle Kana="くもぼくじょうほう" Abbrev="">雲牧場法</LawTitle>
    <EnactStatement>この法律は、架空のものであり、実在の法令ではない。</EnactStatement>
    <MainProvision>
      <Chapter Num="1">
        <ChapterTitle>第一章　総則</ChapterTitle>
        <Article Num="1">
          <ArticleCaption>（趣旨）</ArticleCaption>
          <ArticleTitle>第一条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>この法律は、雲を飼い育てる牧場の開設及び運営並びに雨の取引に関し、必要な事項を定めるものとする。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="2">
          <ArticleCaption>（雲の種類）</ArticleCaption>
          <ArticleTitle>第二条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>牧場で飼うことができる雲の種類は、次に掲げるものとする。</Sentence>
            </ParagraphSentence>
            <Item Num="1">
              <ItemTitle>一</ItemTitle>
              <ItemSentence>
                <Sentence>ひつじ雲</Sentence>
              </ItemSentence>
            </Item>
            <Item Num="2">
              <ItemTitle>二</ItemTitle>
              <ItemSentence>
                <Sentence>わた雲</Sentence>
              </ItemSentence>
            </Item>
            <Item Num="3">
              <ItemTitle>三</ItemTitle>
              <ItemSentence>
                <Sentence>直径三百メートル以下の雨雲</Sentence>
              </ItemSentence>
            </Item>
          </Paragraph>
        </Article>
        <Article Num="3">
          <ArticleCaption>（適用除外）</ArticleCaption>
          <ArticleTitle>第三条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>この法律は、山頂に自然に生じた雲及び発生から三十分以内の飛行機雲については、適用しない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
      </Chapter>
      <Chapter Num="2">
        <ChapterTitle>第二章　牧場の開設</ChapterTitle>
        <Article Num="4">
          <ArticleCaption>（開設の許可）</ArticleCaption>
          <ArticleTitle>第四条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>雲牧場を開設しようとする者は、空域の図面を添えて、知事の許可を受けなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
          <Paragraph Num="2">
            <ParagraphNum>２</ParagraphNum>
            <ParagraphSentence>
              <Sentence>知事は、申請の日から四十五日以内に可否を決する。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="5">
          <ArticleCaption>（免許の更新）</ArticleCaption>
          <ArticleTitle>第五条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>雲飼いの免許は、四年ごとに更新を受けなければ、その期間の経過によって効力を失う。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="6">
          <ArticleCaption>（保証金）</ArticleCaption>
          <ArticleTitle>第六条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>牧場主は、事業を始める日の十日前までに、雲一頭につき二万円の保証金を供託しなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="7">
          <ArticleCaption>（柵の設置）</ArticleCaption>
          <ArticleTitle>第七条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>牧場主は、空域の境界に沿って、高さ五十メートル以上の風の柵を設置し、毎月一回これを点検しなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="8">
          <ArticleCaption>（標識の掲示）</ArticleCaption>
          <ArticleTitle>第八条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>牧場主は、許可の番号及び氏名を記した標識を気球に付け、地上から見やすい位置に掲示しなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="9">
          <ArticleCaption>（事業の承継）</ArticleCaption>
          <ArticleTitle>第九条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>牧場主が死亡した場合において、その事業を承継する相続人は、六十日以内に知事に届け出なければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="10">
          <ArticleCaption>（廃業の届出）</ArticleCaption>
          <ArticleTitle>第十条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>牧場主は、廃業しようとするときは、三月前までに知事に届出をし、残った雲を海の上で放さなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
      </Chapter>
      <Chapter Num="3">
        <ChapterTitle>第三章　飼育</ChapterTitle>
        <Article Num="11">
          <ArticleCaption>（放牧の高度）</ArticleCaption>
          <ArticleTitle>第十一条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence Num="1" Function="main">雲の放牧は、地上六百メートル以上二千メートル以下の高度で行わなければならない。</Sentence>
              <Sentence Num="2" Function="proviso">ただし、生後七日以内の雲は、この限りでない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="12">
          <ArticleCaption>（頭数の制限）</ArticleCaption>
          <ArticleTitle>第十二条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>一の牧場で飼う雲の頭数は、一平方キロメートルにつき四十を超えてはならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
          <Paragraph Num="2">
            <ParagraphNum>２</ParagraphNum>
            <ParagraphSentence>
              <Sentence>二頭の雲が合わさったときは、これを一頭と数える。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="13">
          <ArticleCaption>（水蒸気の補給）</ArticleCaption>
          <ArticleTitle>第十三条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>牧場主は、毎朝八時までに、雲一頭につき二百リットル以上の水蒸気を補給しなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="14">
          <ArticleCaption>（毛刈り）</ArticleCaption>
          <ArticleTitle>第十四条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>ひつじ雲の毛刈りは、毎年五月及び九月に行うものとし、一回に体積の三分の一を超えて刈ってはならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="14_2">
          <ArticleCaption>（綿の等級）</ArticleCaption>
          <ArticleTitle>第十四条の二</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>毛刈りによって得た綿は、白さ及び軽さにより三つの等級に分け、出荷の五日前までに袋に表示しなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="15">
          <ArticleCaption>（牧羊<Ruby>凧<Rt>たこ</Rt></Ruby>）</ArticleCaption>
          <ArticleTitle>第十五条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>雲の群れを追うために用いる牧羊凧は、糸の長さを二千五百メートル以内とし、赤い尾を付けなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="16">
          <ArticleCaption>（雷雲の隔離）</ArticleCaption>
          <ArticleTitle>第十六条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>牧場主は、雷を帯びた雲を見つけたときは、一時間以内に群れから隔離し、三日間その様子を観察しなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="17">
          <ArticleCaption>（冬ごもり）</ArticleCaption>
          <ArticleTitle>第十七条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>牧場主は、気温が氷点下十度を下回る日が五日続いたときは、雲を谷あいの小屋に移し、春分まで休ませなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="18:20">
          <ArticleTitle>第十八条から第二十条まで</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>削除</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="21">
          <ArticleCaption>（迷い雲）</ArticleCaption>
          <ArticleTitle>第二十一条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>他人の牧場から来た迷い雲を保護した者は、七日以内に持ち主に知らせなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
          <Paragraph Num="2">
            <ParagraphNum>２</ParagraphNum>
            <ParagraphSentence>
              <Sentence>三十日以内に引取りがないときは、保護した者がその雲を取得する。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="22">
          <ArticleCaption>（血統書）</ArticleCaption>
          <ArticleTitle>第二十二条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>知事は、三代にわたり同じ牧場で生まれた雲について、手数料四千円を徴収して、血統書を交付することができる。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
      </Chapter>
      <Chapter Num="4">
        <ChapterTitle>第四章　雨の取引</ChapterTitle>
        <Article Num="23">
          <ArticleCaption>（降雨の予告）</ArticleCaption>
          <ArticleTitle>第二十三条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>牧場主は、雲に雨を降らせるときは、六時間前までに、降雨の区域及び時刻を住民に予告しなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="24">
          <ArticleCaption>（雨の価格）</ArticleCaption>
          <ArticleTitle>第二十四条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence Num="1" Function="main">農家に売る雨の価格は、一トンにつき百五十円を超えてはならない。</Sentence>
              <Sentence Num="2" Function="proviso">ただし、日曜日に届けるときは、二割を加算することができる。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="25">
          <ArticleCaption>（契約の解除）</ArticleCaption>
          <ArticleTitle>第二十五条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>約束の日から三日を過ぎても雨が届かないときは、買主は、催告をしないで契約の解除をすることができる。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="26">
          <ArticleCaption>（干ばつの特例）</ArticleCaption>
          <ArticleTitle>第二十六条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>知事は、干ばつが二十日以上続く地域があるときは、牧場主に対し、雨の価格を半額として雲を貸し出すよう命ずることができる。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="27">
          <ArticleCaption>（虹の帰属）</ArticleCaption>
          <ArticleTitle>第二十七条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence Num="1" Function="main">売り渡した雨の後に生じた虹は、買主に帰属する。</Sentence>
              <Sentence Num="2" Function="proviso">ただし、二重に架かったときは、外側のものは牧場主のものとする。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="27_2">
          <ArticleCaption>（雪の販売）</ArticleCaption>
          <ArticleTitle>第二十七条の二</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>雪の販売は、十二月一日から翌年二月末日までに限り、することができる。</Sentence>
            </ParagraphSentence>
          </Paragraph>
          <Paragraph Num="2">
            <ParagraphNum>２</ParagraphNum>
            <ParagraphSentence>
              <Sentence><Ruby>霰<Rt>あられ</Rt></Ruby>及びひょうは、販売してはならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="28">
          <ArticleCaption>（輸出の承認）</ArticleCaption>
          <ArticleTitle>第二十八条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>雲を国外へ輸出しようとする者は、偏西風に乗せる日の二十一日前までに、大臣の承認を受けなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
      </Chapter>
      <Chapter Num="5">
        <ChapterTitle>第五章　近隣との関係</ChapterTitle>
        <Article Num="29">
          <ArticleCaption>（日照の確保）</ArticleCaption>
          <ArticleTitle>第二十九条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>牧場主は、隣地の住宅について一日四時間以上の日照を確保するよう、放牧の位置を調整しなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="30">
          <ArticleCaption>（洗濯物の賠償）</ArticleCaption>
          <ArticleTitle>第三十条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>予告のない降雨により他人の洗濯物をぬらした牧場主は、一枚につき五百円を賠償しなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="31">
          <ArticleCaption>（騒音の防止）</ArticleCaption>
          <ArticleTitle>第三十一条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>牧場主は、午後十時から翌日の午前六時までの間、雲に六十デシベルを超える雷鳴を出させてはならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="32">
          <ArticleCaption>（渡り鳥の通行）</ArticleCaption>
          <ArticleTitle>第三十二条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>牧場主は、春及び秋の各六十日間、渡り鳥の通行のため、柵に幅百メートル以上の門を開けておかなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="33">
          <ArticleCaption>（祭りの晴天）</ArticleCaption>
          <ArticleTitle>第三十三条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>市町村長は、次に掲げる日には、一年につき十日を限り、雲を区域の外へ移すよう求めることができる。</Sentence>
            </ParagraphSentence>
            <Item Num="1">
              <ItemTitle>一</ItemTitle>
              <ItemSentence>
                <Sentence>花火大会の日</Sentence>
              </ItemSentence>
            </Item>
            <Item Num="2">
              <ItemTitle>二</ItemTitle>
              <ItemSentence>
                <Sentence>十五夜</Sentence>
              </ItemSentence>
            </Item>
            <Item Num="3">
              <ItemTitle>三</ItemTitle>
              <ItemSentence>
                <Sentence>小学校の運動会の日</Sentence>
              </ItemSentence>
            </Item>
          </Paragraph>
        </Article>
        <Article Num="34">
          <ArticleCaption>（紛争の調停）</ArticleCaption>
          <ArticleTitle>第三十四条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>雲の影又は雨の境界に関する紛争の当事者は、委員三人から成る空の委員会に調停を申請することができる。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
      </Chapter>
      <Chapter Num="6">
        <ChapterTitle>第六章　監督</ChapterTitle>
        <Article Num="35">
          <ArticleCaption>（帳簿の保存）</ArticleCaption>
          <ArticleTitle>第三十五条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>牧場主は、雲の頭数及び売り渡した雨の量を帳簿に記載し、湿気の及ばない場所に七年間保存しなければならない。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="36">
          <ArticleCaption>（立入検査）</ArticleCaption>
          <ArticleTitle>第三十六条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>知事は、一年に二回まで、その職員に、気球で牧場に立ち入り、柵、帳簿その他の物件を検査させることができる。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="37">
          <ArticleCaption>（改善命令）</ArticleCaption>
          <ArticleTitle>第三十七条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>知事は、雲が痩せ、又は黒ずんでいると認めるときは、牧場主に対し、十五日以内に飼い方を改善するよう命ずることができる。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="38">
          <ArticleCaption>（営業の停止）</ArticleCaption>
          <ArticleTitle>第三十八条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>知事は、牧場主が改善命令に従わないときは、六月以内の期間を定めて、その営業の停止を命ずることができる。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
        <Article Num="39">
          <ArticleCaption>（密猟の罰金）</ArticleCaption>
          <ArticleTitle>第三十九条</ArticleTitle>
          <Paragraph Num="1">
            <ParagraphNum/>
            <ParagraphSentence>
              <Sentence>網又は掃除機を用いて他人の牧場の雲を密猟した者は、百万円以下の罰金に処し、その道具を没収する。</Sentence>
            </ParagraphSentence>
          </Paragraph>
        </Article>
      </Chapter>
    </MainProvision>
    <SupplProvision>
      <SupplProvisionLabel>附　則</SupplProvisionLabel>
      <Article Num="1">
        <ArticleCaption>（施行期日）</ArticleCaption>
        <ArticleTitle>第一条</ArticleTitle>
        <Paragraph Num="1">
          <ParagraphNum/>
          <ParagraphSentence>
            <Sentence>この法律は、公布の日の後の最初の梅雨入りの日から施行する。</Sentence>
          </ParagraphSentence>
        </Paragraph>
      </Article>
      <Article Num="2">
        <ArticleCaption>（経過措置）</ArticleCaption>
        <ArticleTitle>第二条</ArticleTitle>
        <Paragraph Num="1">
          <ParagraphNum/>
          <ParagraphSentence>
            <Sentence>この法律の施行の際現に雲を飼っている者は、一年間は、許可を受けないでその事業を続けることができる。</Sentence>
          </ParagraphSentence>
        </Paragraph>
      </Article>
    </SupplProvision>
  </LawBody>
</Law>
